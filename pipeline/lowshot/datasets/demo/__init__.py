"""The generated demo: articulated figures, drawn into real MP4 files."""
