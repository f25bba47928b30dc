"""The object network: a small U-Net that maps where objects lie, in NumPy alone."""
