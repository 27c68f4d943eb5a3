"""Frame sampling: a video file in, upright uint8 frames out."""

# Stored with each row. Raise it when a mend changes the frames or times of some files only, and
# say which in revisions.py: their rows are then computed again, and all others stay valid.
SAMPLER_REVISION = 2
