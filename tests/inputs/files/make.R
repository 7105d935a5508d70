# Writes the files of R beside it. The data are made up.
d <- data.frame(
  y = c(2.5, 0, 6.25, 7, 1, 4),
  x = c(1L, 0L, 3L, 4L, NA, 6L),
  g = factor(c("low", "high", "méd", "low", "high", NA), levels = c("low", "méd", "high"))
)
foreign::write.dta(transform(d, g = factor(g, labels = c("low", "med", "high"))), "old.dta")
saveRDS(d, "plain.rds", compress = FALSE, version = 2)
saveRDS(d, "ascii.rds", ascii = TRUE)
other <- data.frame(z = 1:2)
note <- "not a table"
save(d, note, file = "one.rda", compress = "xz")
save(other, d, file = "two.rda", compress = "bzip2")

d$won <- factor(c("lost", "gained", "gained", "lost", "lost", "gained"), levels = c("lost", "gained"))
d$dose <- factor(c(10, 5, 20, 5, 10, 20))
d$flag <- c(TRUE, FALSE, NA, TRUE, TRUE, FALSE)
d$word <- c("b", "a", NA, "b", "a", "a")
d$day <- as.Date("2024-01-30") + c(0:4, NA)
d$wait <- as.difftime(c(1, 2, 0.5, NA, 3, 4), units = "mins")
d$scaled <- scale(1:6, center = 1, scale = 2)
d$pair <- cbind(1:6, 6:1)
d$sex <- structure(c(2, 1, 2, 1, 9, 2), labels = c(male = 1, female = 2, refused = 9), na_values = 9,
                   class = c("haven_labelled_spss", "haven_labelled", "vctrs_vctr", "double"))
d$big <- structure(c(1, 2, 3, 4, 5, 6) * 2^-1074, class = "integer64")
class(d) <- c("tbl_df", "tbl", "data.frame")
saveRDS(d, "tibble.rds")
saveRDS(1:3, "vector.rds")
