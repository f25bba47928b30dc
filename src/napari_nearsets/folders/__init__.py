"""Jobs on folders: pairing their files, running over them, and a project's saved work."""
