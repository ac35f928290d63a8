dnl The drop-in yaksa.
