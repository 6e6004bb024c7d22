"""What all compiled code shares: vector instructions, the compile cache and threads."""
