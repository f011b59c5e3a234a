//! Brute-force oracles and inputs that the tests share.
