//! Shapes that queries ask about. They know no tree.
