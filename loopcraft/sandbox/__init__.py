"""Running a registered program on a draft, apart from the network and the user's files."""
