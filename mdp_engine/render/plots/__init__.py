"""Pictures of results. Every module here but `formats` imports Matplotlib, so import them late."""
