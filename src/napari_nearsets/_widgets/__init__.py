"""The dock widgets. They turn layers into arrays and answers into layers, and compute nothing."""
