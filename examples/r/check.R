# Compares the package's products with R's own.
library(sheafr)
set.seed(1)
a <- matrix(rnorm(300 * 200), 300, dimnames = list(paste0("row", 1:300), NULL))
b <- matrix(rnorm(200 * 101), 200)

stopifnot(
    isTRUE(all.equal(a %**% b, a %*% b, tolerance = 1e-13)),
    isTRUE(all.equal(multiply(a, b, "single"), a %*% b, tolerance = 1e-5)),
    identical(1:3 %**% 1:3, 1:3 %*% 1:3),
    identical(1:3 %**% t(1:2), 1:3 %*% t(1:2)),
    identical(dim(a %**% b[, 1]), c(300L, 1L)),
    identical(matrix(0, 2, 0) %**% matrix(0, 0, 3), matrix(0, 2, 3)),
    is.na(c(1, NA) %**% c(1, 2)),
    inherits(try(a %**% a, silent = TRUE), "try-error")
)
cat("SGEMM and DGEMM agree with %*%: 0 wrong.\n")
