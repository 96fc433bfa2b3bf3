"""Runs transformer models on the CPU, from their safetensors files, without torch."""
