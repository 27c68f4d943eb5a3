"""What every other package needs: errors, files, messages, typed settings, threads."""
