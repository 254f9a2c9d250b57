"""What a reply means. The nodes judge each call by it, and main-service the replies that were stored."""
