## The drop-in yaksa's tests.
