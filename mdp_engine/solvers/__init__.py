"""The backup, the methods built on it, and the certificate that they all answer to."""
