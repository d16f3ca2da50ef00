"""One leader at a time: the lock that decides, the record that says where it is, and starting and stopping it."""
