## The drop-in yaksa.
