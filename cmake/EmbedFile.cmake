# A build step that writes C++ which holds a file's bytes, from <SYMBOL>Start up to <SYMBOL>End:
#   cmake -DINPUT=file -DSYMBOL=name -DOUTPUT=file.cpp -P EmbedFile.cmake

cmake_minimum_required(VERSION 3.22)

# The assembler reads the file, which ccache cannot see. The digest tells it of a change.
file(SHA256 "${INPUT}" digest)
file(WRITE "${OUTPUT}" "// Written by cmake/EmbedFile.cmake.
asm(R\"(
  .pushsection .rodata
  .global ${SYMBOL}Start, ${SYMBOL}End
${SYMBOL}Start:
  .incbin \"${INPUT}\"
${SYMBOL}End:
  .ascii \"${digest}\"
  .popsection
)\");
")
