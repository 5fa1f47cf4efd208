//! Room for big arrays. With 4 KiB pages, a quarter of the time goes on page faults and page walks.

/// Reserves room for `more` items if the system allows. If it does not, the array grows as usual.
pub fn reserve<T>(array: &mut Vec<T>, more: usize) {
    let _ = array.try_reserve_exact(more);
    #[cfg(target_os = "linux")]
    prefer_huge_pages(array.as_mut_ptr().cast(), array.capacity() * size_of::<T>());
}

pub fn with_room<T>(count: usize) -> Vec<T> {
    let mut array = Vec::new();
    reserve(&mut array, count);
    array
}

pub fn collect<T>(items: impl ExactSizeIterator<Item = T>) -> Vec<T> {
    let mut array = with_room(items.len());
    array.extend(items);
    array
}

pub fn filled<T: Clone>(item: T, count: usize) -> Vec<T> {
    collect(std::iter::repeat_n(item, count))
}

#[cfg(target_os = "linux")]
fn prefer_huge_pages(start: *mut u8, length: usize) {
    unsafe extern "C" {
        fn madvise(start: *mut u8, length: usize, advice: i32) -> i32;
    }
    const HUGE_PAGE: usize = 2 << 20;
    const MADV_HUGEPAGE: i32 = 14;
    let skipped = start.align_offset(HUGE_PAGE);
    if length >= skipped + HUGE_PAGE {
        // SAFETY: the range is within the allocation, and the advice changes no contents.
        unsafe { madvise(start.wrapping_add(skipped), length - skipped, MADV_HUGEPAGE) };
    }
}
