"""The public datasets: what each holds, and how its videos are got."""
