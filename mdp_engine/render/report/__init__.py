"""One self-contained page that steps through a solve."""
