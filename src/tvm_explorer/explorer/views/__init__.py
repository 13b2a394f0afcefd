"""What the page draws, as the plain data of `widgets/src/protocol.ts`. Built in a worker."""
