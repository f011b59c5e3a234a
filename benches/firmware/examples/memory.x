/* The first micro:bit's nRF51822. The emulated Cortex-M4F board has at least as much, in the same places. */
MEMORY
{
  FLASH : ORIGIN = 0x00000000, LENGTH = 256K
  RAM : ORIGIN = 0x20000000, LENGTH = 16K
}
