"""Writing networks as ONNX files, and checking them."""
