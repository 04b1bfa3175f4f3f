/* Debian patches Lua to include this, and makes it while building the package. */
#define DEB_HOST_MULTIARCH "none"
