"""Data only. This file lets an editable install map the folder into the package."""
