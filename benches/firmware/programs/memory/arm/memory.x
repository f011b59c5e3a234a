/* Within the MPS2 boards' memory. The emulated micro:bit is enlarged to match. */
MEMORY
{
  FLASH : ORIGIN = 0x00000000, LENGTH = 1M
  RAM : ORIGIN = 0x20000000, LENGTH = 2M
}
