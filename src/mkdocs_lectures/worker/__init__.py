"""The process in which a page runs. It imports nothing from the rest of the package."""
