"""The calculus of Hutter, Abadie and Bölcskei, and the strategy that it leads to."""
