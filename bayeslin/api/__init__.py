"""What `import bayeslin` offers."""
