## The interposer's tests.
