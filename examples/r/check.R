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

fails <- function(expression) inherits(try(expression, silent = TRUE), "try-error")
for (precision in c("double", "single")) {
    near <- function(found, expected) {
        isTRUE(all.equal(as.matrix(found), unname(expected), tolerance = if (precision == "single") 1e-5 else 1e-13))
    }
    x <- device_matrix(a, precision)
    y <- device_matrix(b, precision)
    stopifnot(
        identical(dim(x %*% y), c(300L, 101L)),
        near(x, a),
        near((x %*% y)[5:20, ] %*% t(b), (a %*% b)[5:20, ] %*% t(b)),
        near(x[c(7, 3, 3), -(2:150)], a[c(7, 3, 3), -(2:150)]),
        near(x[, 2], a[, 2, drop = FALSE]),
        near(x %*% b[, 1], a %*% b[, 1]),
        near(a[1, ] %*% y, a[1, ] %*% b),
        near(x[, integer(0)] %*% y[integer(0), ], matrix(0, 300, 101)),
        fails(x %*% x), fails(x[301, ]), fails(x[1]),
        fails(as.matrix(unserialize(serialize(x, NULL))))
    )
}
stopifnot(fails(device_matrix(a) %*% y), device_usage()$bytes > 0)
rm(x, y)
invisible(gc())
stopifnot(device_usage()$bytes == 0)

device <- device_usage()$device
cat("SGEMM and DGEMM agree with %*%", if (device < 0) "on the host:" else paste0("on GPU ", device, ":"), "0 wrong.\n")
