// Functions that one name doesn't lead to, for `phost probe`.
namespace shape
{
int area(int side)
{
    return side * side;
}

int area(int width, int height)
{
    return width * height;
}
} // namespace shape

extern "C" void *choose()
{
    return nullptr;
}

extern "C" void chosen() __attribute__((ifunc("choose")));

int main()
{
    return shape::area(0);
}
