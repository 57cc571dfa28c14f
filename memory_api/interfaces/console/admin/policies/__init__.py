"""The pages of both policies: rules as sentences, forms that write them, and previews."""
