"""`label` and `find`: classes for a user's own footage, with how far to trust them."""
