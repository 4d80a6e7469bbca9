"""The Hugging Face Hub: reading published datasets, and publishing folders."""
