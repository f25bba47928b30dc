"""Reading and writing images, labels and tables, and finding them in folders."""
