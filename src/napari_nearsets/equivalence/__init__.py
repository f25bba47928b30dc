"""Classes of indiscernible tiles, and the morphology that is built on them."""
