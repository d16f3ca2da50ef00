"""One leader at a time: the lock that decides, the notice that says where it is, and starting and stopping it."""
