"""What people read: the dataset card, the contact sheet and the report."""
