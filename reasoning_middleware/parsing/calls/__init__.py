"""Reading calls: their envelope, their body and their values."""
