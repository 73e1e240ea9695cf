"""Reviews: KazSAnDRA, the bundled sample and users' files."""
