"""TileLang, which embeds a fork of TVM."""
