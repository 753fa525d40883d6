"""What `tools/dev` does. It needs only the standard library, since it installs the rest."""
