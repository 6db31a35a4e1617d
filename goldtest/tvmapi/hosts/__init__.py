"""One adapter for each TVM. `tvmapi/adapter.py` says what an adapter provides."""
