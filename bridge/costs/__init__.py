"""What model calls cost at list prices."""
