#include <stdio.h>

int main(void)
{
    puts("gpumeter " GPUMETER_VERSION);
    return 0;
}
