"""Files and arrays as scaled pixels, and the grid of tiles over them."""
