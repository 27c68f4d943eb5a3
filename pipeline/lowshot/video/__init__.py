"""Frame sampling: a video file in, upright uint8 frames out."""

# Part of every cache key. Raise it when a change gives other pixels for all files. For a change
# to some files, raise SAMPLER_REVISION instead.
SAMPLER_VERSION = 1
# Stored with each row. Raise it when a mend changes the frames or times of some files only, and
# say which in revisions.py: their rows are then computed again, and all others stay valid.
SAMPLER_REVISION = 2
