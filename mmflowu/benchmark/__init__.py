"""Times mmflowu beside its peers."""
