"""The pages and their dialogs, by what they are about. A GET shows or asks, and a POST acts."""
