"""What every job builds on: pictures, boxes and tiles, errors, progress and threads."""
